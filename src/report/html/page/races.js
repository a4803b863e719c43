// The page of `warpbee race`, from its JSON report.

const CARDS_AT_FIRST = 25;
const NAME_LENGTH = 160;
const STREAM_NAMES = { legacy: "default", per_thread: "per-thread", blocking: "blocking", non_blocking: "non-blocking" };

function capitalised(text) {
    return text[0].toUpperCase() + text.slice(1);
}

// Such as "kernel write". Allocating and freeing count as writes, which nobody would call them.
function partyOf(access) {
    const noun = access.action === "allocate" ? "allocation" : access.action.replace("_", " ");
    return ["allocate", "free", "memset"].includes(access.action) ? noun : `${noun} ${access.access}`;
}

function frameLocation(frame, shorten = shortPath) {
    if (frame.file) return `${shorten(frame.file)}:${frame.line}`;
    return `${frame.library ? fileName(frame.library) + "+" : ""}0x${frame.offset.toString(16)}`;
}

function headlineOf(place) {
    return place?.stack[place.frame ?? 0];
}

// Templates run to kilobytes.
function longName(full) {
    return full.length > NAME_LENGTH ? expandable({ text: full.slice(0, NAME_LENGTH) + "\u2026", full }) : full;
}

function drawFrame(frame) {
    return [element("code", frameLocation(frame)), frame.function && [" in ", element("code.dim", longName(frame.function))]];
}

function drawPlace(place) {
    const headline = headlineOf(place);
    if (!headline) return "not known";
    const item = (frame) => element(frame === headline ? "li.headline" : "li", drawFrame(frame));
    const stack = () => element("ol.stack", place.stack.map(item));
    return [drawFrame(headline), place.stack.length > 1 && folded(counted(place.stack.length, "frame"), stack)];
}

// Facts are [label, content]; those without content are left out.
function facts(list) {
    const known = list.filter(([, content]) => content);
    return element("dl.facts", known.map(([label, content]) => [element("dt", label), element("dd", content)]));
}

function instructionOf({ kernel, file }) {
    const at = kernel.backend === "ptx" ? `PTX line ${kernel.offset}` : `offset 0x${kernel.offset?.toString(16)}`;
    return [
        kernel.opcode && `${kernel.opcode} at ${at}${file ? "" : " or another of its kind"}`,
        kernel.block && `block (${kernel.block})`,
        kernel.thread && `thread (${kernel.thread})`,
    ].filter(Boolean).join(", ");
}

function originOf(access) {
    const stream = access.stream;
    const hasHandle = stream?.kind.endsWith("blocking");
    return [
        access.graph_node && `graph node ${access.graph_node}`,
        stream && `${STREAM_NAMES[stream.kind]} stream${hasHandle ? " " + stream.handle : ""}`,
        access.device !== null && `GPU ${access.device}`,
        `${access.host_thread ? `host thread ${access.host_thread} of ` : ""}process ${access.process}`,
    ].filter(Boolean).join(", ");
}

function drawAccess(access) {
    const { kernel, enqueued_at: enqueued } = access;
    const shown = access.file ? access : enqueued;
    const isAtomic = access.atomic && access.device !== null;
    return element(
        "div.access",
        element("h4", capitalised(partyOf(access)), isAtomic && element("span.dim", ` atomic, ${access.atomic} scope`)),
        shown?.file && snippet(shown.file, shown.line),
        facts([
            ["At", (access.file || !kernel) && drawPlace(access)],
            ["Kernel", kernel && element("code", longName(kernel.demangled ?? kernel.name ?? "not known"))],
            ["Instruction", kernel && instructionOf(access)],
            ["Call", access.call && element("code", access.call)],
            [access.graph_node ? "Put into the graph" : "Launched", enqueued && drawPlace(enqueued)],
            ["On", originOf(access)],
        ]),
    );
}

function memoryOf({ kind, size, variable }) {
    const what = kind === "device_variable" ? "a __device__ variable" : `${kind} memory`;
    return `${counted(size, "byte")} of ${what}${variable ? ", " + variable : ""}`;
}

function severityBadge(finding) {
    return element(finding.severity === "race" ? "span.badge.bad" : "span.badge.warning", finding.severity);
}

function drawFinding(finding, number) {
    const { allocation, accesses } = finding;
    const times = finding.count > 1 ? `${grouped(finding.count)} times` : "once";
    return element(
        "article.card.finding",
        element("h3", severityBadge(finding), ` ${number}. ${capitalised(accesses.map(partyOf).join(" and "))}, ${times}`),
        element("div.pair", accesses.map(drawAccess)),
        facts([
            ["Memory", `${finding.address}, at offset ${grouped(finding.offset)} in ${memoryOf(allocation)}`],
            [allocation.call ? `Made by ${allocation.call}` : "Made", allocation.made_at && drawPlace(allocation.made_at)],
        ]),
        element(
            "p.fix",
            finding.severity !== "race" && "The driver may order these two, but CUDA does not promise it. ",
            element("strong", "Fix: "),
            finding.advice,
        ),
    );
}

// Returns the list, and a function that leads to a finding by its number.
function findingCards(findings) {
    const cards = findings.slice(0, CARDS_AT_FIRST).map((finding, i) => drawFinding(finding, i + 1));
    const hint = `${grouped(findings.length - cards.length)} more: click a finding's number in the table.`;
    const list = element("div", cards, findings.length > cards.length && element("p.foot", hint));
    const show = (number) =>
        reveal((cards[number - 1] ??= list.appendChild(drawFinding(findings[number - 1], number))));
    return [list, show];
}

function accessCell(access) {
    const frame = access.file || !access.kernel ? headlineOf(access) : null;
    const where = frame ? frameLocation(frame, fileName) : (access.kernel?.demangled ?? "").slice(0, 60);
    return { text: `${partyOf(access)} ${where}`, draw: () => [partyOf(access), " ", element("code.dim", where)] };
}

function findingsTable(findings, numberCellOf) {
    const columns = [
        { name: "Finding", numeric: true }, { name: "Severity" }, { name: "First" }, { name: "Second" },
        { name: "Memory" }, { name: "Times", numeric: true, measured: true },
    ];
    const row = (finding, i) => [
        numberCellOf(i + 1),
        { text: finding.severity, draw: () => severityBadge(finding) },
        ...finding.accesses.map(accessCell),
        { text: memoryOf(finding.allocation), order: finding.allocation.size },
        numberCell(finding.count),
    ];
    return sortableTable(columns, findings.map(row));
}

function findingSections(findings) {
    const [cards, show] = findingCards(findings);
    const numberCellOf = (number) => ({ ...numberCell(number), draw: () => link(`#${number}`, () => show(number)) });
    const source = new AnnotatedSource([{ name: "Finding", numeric: true }, { name: "Access" }]);
    findings.forEach((finding, i) => {
        for (const access of finding.accesses.filter(({ file }) => file))
            source.annotate(access.file, access.line, [numberCellOf(i + 1), { text: partyOf(access) }]);
    });
    return [
        section("Findings", findingsTable(findings, numberCellOf), cards),
        source.files.size > 0 && section("Source", source.draw()),
    ];
}

function raceVerdict(report) {
    const ending = report.complete ? "" : "; the check is incomplete";
    if (report.races) return ["bad", counted(report.races, "race") + ending];
    if (report.unguaranteed)
        return ["warning", `${counted(report.unguaranteed, "pair relies", "pairs rely")} on unguaranteed behaviour${ending}`];
    return report.complete ? ["good", "No races"] : ["warning", "Nothing found" + ending];
}

function racePage(report) {
    const { checked, command, findings, unchecked, suppressions, notes } = report;
    const [mood, verdict] = raceVerdict(report);
    const uncheckedRow = ({ what, count }) => [{ text: what }, count === null ? { text: "" } : numberCell(count)];
    const suppressionRow = (entry) => [
        { text: entry.name },
        { text: `${entry.file}:${entry.line}` },
        numberCell(entry.findings, entry.findings ? grouped(entry.findings) : "unused"),
    ];
    const count = (name) => ({ name, numeric: true, measured: true });
    return {
        title: "race",
        subject: commandLine(command.arguments),
        top: [
            element(`p.verdict.${mood}`, verdict),
            tiles([
                ["Races", grouped(report.races), report.races && "bad"],
                ["Unguaranteed", grouped(report.unguaranteed), report.unguaranteed && "warning"],
                ["Suppressed", grouped(report.suppressed)],
                ["Launches checked", grouped(checked.launches)],
                ["Copies and memsets", grouped(checked.transfers)],
                ["Host accesses", grouped(checked.host_accesses)],
                ["The command", command.signal ? `signal ${command.signal}` : `status ${command.status}`],
            ]),
        ],
        sections: [
            findings.length > 0 && findingSections(findings),
            unchecked.length > 0 &&
                section("Not checked", sortableTable([{ name: "What" }, count("Count")], unchecked.map(uncheckedRow))),
            suppressions.length > 0 &&
                section("Suppressions", sortableTable([{ name: "Name" }, { name: "At" }, count("Findings")], suppressions.map(suppressionRow))),
            notes.length > 0 && section("Notes", remarks(notes)),
        ],
    };
}
