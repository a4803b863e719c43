/* Stream capture. Only the global mode is modelled. */
#include "standin/graphs.h"

static bool is_active(const struct capture_point *point)
{
    return graph_is_alive(point->graph) && point->graph->capturer &&
           point->graph->capture_id == point->id;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    static uint64_t ids;
    CUgraph graph;

    ENTER();
    TRY(stream_resolve(&hStream));
    require(mode == CU_STREAM_CAPTURE_MODE_GLOBAL, "not modelled");
    if (hStream->capturing || hStream == hStream->context->streams.items[0])
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    TRY(cuGraphCreate(&graph, 0));
    graph->capturer = hStream;
    graph->capture_id = ++ids;
    hStream->capture = (struct capture_point){graph, .id = ids};
    hStream->capturing = true;
    hStream->capture_broken = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    bool broken = false;

    ENTER();
    TRY(stream_resolve(&hStream));
    CUgraph graph = hStream->capture.graph;

    require(hStream->capturing && graph->capturer == hStream, "the capture began elsewhere");
    vec_for_each (stream, &hStream->context->streams) {
        if ((*stream)->capturing && (*stream)->capture.graph == graph) {
            broken |= (*stream)->capture_broken;
            (*stream)->capturing = false;
        }
    }
    graph->capturer = NULL;
    *phGraph = broken ? NULL : graph;
    if (broken)
        cuGraphDestroy(graph);
    return broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   const CUgraphEdgeData **edgeData_out,
                                   size_t *numDependencies_out)
{
    static const CUgraphEdgeData plain[MAX_CAPTURE_TIPS];

    ENTER();
    TRY(stream_resolve(&hStream));
    if (id_out)
        *id_out = hStream->capture.id;
    if (graph_out)
        *graph_out = hStream->capture.graph;
    if (dependencies_out)
        *dependencies_out = hStream->capture.tips;
    if (edgeData_out)
        *edgeData_out = plain;
    if (numDependencies_out)
        *numDependencies_out = hStream->capture.tip_count;
    return cuStreamIsCapturing(hStream, captureStatus_out);
}

CUresult capture_node(CUstream stream, CUgraphNodeParams *parameters)
{
    struct capture_point *point = &stream->capture;
    CUgraphNode node;

    TRY(cuGraphAddNode(&node, point->graph, point->tips, point->tip_count, parameters));
    point->tips[0] = node;
    point->tip_count = 1;
    return CUDA_SUCCESS;
}

CUresult capture_work(CUstream stream, const struct work *work)
{
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_EMPTY};

    require(!work->callback && !work->waits_for_value, "that cannot be captured here");
    if (work->host_function)
        parameters =
            (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_HOST, .host = {work->host_function, work->data}};
    else if (work->element_size)
        parameters = (CUgraphNodeParams){
            CU_GRAPH_NODE_TYPE_MEMSET,
            .memset = {work->to.address, work->to.row_pitch, work->value, work->element_size,
                       work->size / work->element_size, .height = work->rows}};
    else if (!work->function)
        return CUDA_SUCCESS;
    TRY(capture_node(stream, &parameters));
    if (work->function) {
        stream->capture.tips[0]->content.parameters.type = CU_GRAPH_NODE_TYPE_KERNEL;
        stream->capture.tips[0]->content.launch = *work;
    }
    return CUDA_SUCCESS;
}

CUresult capture_record(CUstream stream, CUevent event, unsigned flags)
{
    if (flags)
        return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                                         .eventRecord.event = event});
    *event = (struct CUevent_st){event->context, event->flags, .capture = stream->capture};
    return CUDA_SUCCESS;
}

bool capture_involves(CUstream stream, CUevent event)
{
    return stream->capturing || is_active(&event->capture);
}

CUresult capture_wait(CUstream stream, CUevent event, unsigned flags)
{
    struct capture_point *point = &stream->capture;

    if (flags)
        return capture_node(
            stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event});
    if (!is_active(&event->capture))
        return event->work ? CUDA_ERROR_STREAM_CAPTURE_ISOLATION : CUDA_SUCCESS;
    if (!stream->capturing) {
        *point = (struct capture_point){event->capture.graph, .id = event->capture.id};
        stream->capturing = true;
        stream->capture_broken = false;
    }
    if (point->graph != event->capture.graph)
        return CUDA_ERROR_STREAM_CAPTURE_MERGE;
    for (size_t i = 0; i < event->capture.tip_count; i++) {
        size_t place = 0;

        while (place < point->tip_count && point->tips[place] != event->capture.tips[i])
            place++;
        require(place < MAX_CAPTURE_TIPS, "too many branches meet");
        point->tips[place] = event->capture.tips[i];
        point->tip_count += place == point->tip_count;
    }
    return CUDA_SUCCESS;
}
