/* User objects. A destructor runs in the call that gives up the last reference. */
#include "standin/graphs.h"

struct CUuserObject_st {
    CUhostFn destroy;
    void *data;
    unsigned references;
};

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy,
                            unsigned initialRefcount, unsigned flags)
{
    ENTER();
    if (flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC || !initialRefcount)
        return CUDA_ERROR_INVALID_VALUE;
    *object_out = malloc(sizeof **object_out);
    require(*object_out, "out of memory");
    **object_out = (struct CUuserObject_st){destroy, ptr, initialRefcount};
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count)
{
    ENTER();
    object->references -= count;
    if (!object->references) {
        object->destroy(object->data);
        free(object);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    ENTER();
    if (!(flags & CU_GRAPH_USER_OBJECT_MOVE))
        object->references += count;
    while (count--)
        require(vec_push(&graph->objects, object), "out of memory");
    return CUDA_SUCCESS;
}

void graph_share_objects(CUgraph to, CUgraph from)
{
    vec_for_each (object, &from->objects)
        cuGraphRetainUserObject(to, *object, 1, 0);
}

/* The real driver does not make the caller wait, but lets the objects go as late. */
void graph_release_objects(CUgraph graph)
{
    if (graph->objects.count)
        work_finish(graph->last_work, NULL, true);
    vec_for_each (object, &graph->objects)
        cuUserObjectRelease(*object, 1);
    vec_free(&graph->objects);
}
