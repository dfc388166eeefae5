"""The rows of the cluster's tables, with their targets. A figure's name is workload.side.name."""

from ..rows import Row


def cost(workload: str, work: str, node_max: float | None, database_max: float | None) -> list[Row]:
    node, embedded, total = (f"{workload}.{side}" for side in ("node", "embedded", "total"))
    return [
        Row(f"{work}, a node's CPU per message", f"{node}.cpu_ms", "ms", (f"{embedded}.cpu_ms",), "embedded", node_max),
        Row("the same, PostgreSQL's CPU under load", f"{node}.database_ms", "ms", (f"{node}.cpu_ms",), "the node's"),
        Row("the same, with a vacuum and a checkpoint", f"{total}.database_ms", "ms", (f"{total}.cpu_ms",), "the node's", database_max),
        Row("the same, rate", f"{node}.rate", "/s", (f"{embedded}.rate",), "embedded"),
        Row("the same, messages for a second of PostgreSQL's CPU", f"{total}.database_core_rate", ""),
        Row("the same, database per message", f"{total}.stored_bytes", "B"),
        Row("the same, PostgreSQL's log per message", f"{total}.logged_bytes", "B"),
    ]  # fmt: skip


def scaling(workload: str, work: str) -> list[Row]:
    rate = f"{workload}.two.rate"
    return [
        Row(f"RSA-4096, two nodes {work}", rate, "/s", (f"{workload}.one.rate",), "one node", at_least=1.7),
        Row("the same, against one node that shares its core with nothing", rate, "/s", (f"{workload}.alone.rate",), "one node alone"),
        Row("the same, the nodes' CPU per message", f"{workload}.two.cpu_ms", "ms", (f"{workload}.one.cpu_ms",), "one node"),
    ]  # fmt: skip


def grown(work: str, figure: str, unit: str, at_most: float | None = None, at_least: float | None = None) -> Row:  # fmt: skip
    over = (f"growth.few{figure}",)
    return Row(work, f"growth.many{figure}", unit, over, "a tenth stored", at_most, at_least, "growth.many.size")  # fmt: skip


ROWS = [
    *cost("secure_in", "secure in, to files", 1.25, 0.25),
    *cost("secure_out", "secure out", 1.25, 0.25),
    *scaling("scale_in", "take, to files"),
    *scaling("scale_out", "send"),
    *cost("intake", "plain in, target stopped", None, None),
    grown("{} stored, secure in, to an HTTP endpoint", "_secure.rate", "/s", at_least=0.9),
    grown("the same, PostgreSQL's CPU per message", "_secure.database_ms", "ms"),
    grown("{} stored, plain in, to an HTTP endpoint", "_plain.rate", "/s", at_least=0.9),
    grown("the same, PostgreSQL's CPU per message", "_plain.database_ms", "ms"),
    grown("{} stored, first page", ".first_ms", "ms", at_most=2),
    grown("the same, by status (the query that slowed most)", ".status_ms", "ms", at_most=2),
    grown("the same, by partner", ".partner_ms", "ms", at_most=2),
    grown("the same, by any other filter", ".other_ms", "ms", at_most=2),
    grown("the same, search with `q`", ".search_ms", "ms", at_most=2),
    Row("the same, the slowest of all these", "growth.many.slowest_ms", "ms"),
    grown("the same, search for a part that no message has", ".part_ms", "ms"),
    Row("{} stored, database per plain message of 1 KiB", "growth.many.stored_bytes", "B", size="growth.many.size"),
    Row("a month's report over {} messages of 300 partners", "report.node.seconds", "s", at_most=2, size="report.node.stored"),
    Row("the same, the first time", "report.node.first_seconds", "s", at_most=2),
]  # fmt: skip

#: The rows and the columns of the table of CPU shares.
SIDES = {
    "secure_in.embedded": "secure in, embedded",
    "secure_in.node": "secure in, a node",
    "secure_out.embedded": "secure out, embedded",
    "secure_out.node": "secure out, a node",
    "scale_in.one": "RSA-4096, one node takes",
    "scale_in.alone": "RSA-4096, one node alone takes",
    "scale_in.two": "RSA-4096, two nodes take",
    "scale_out.one": "RSA-4096, one node sends",
    "scale_out.alone": "RSA-4096, one node alone sends",
    "scale_out.two": "RSA-4096, two nodes send",
    "intake.embedded": "plain in, target stopped, embedded",
    "intake.node": "plain in, target stopped, a node",
    "growth.few_secure": "small store, secure in",
    "growth.many_secure": "large store, secure in",
    "growth.few_plain": "small store, plain in",
    "growth.many_plain": "large store, plain in",
}
PROCESSES = {
    "hub1": "hub or node",
    "hub2": "second node",
    "database": "PostgreSQL",
    "bucket": "MinIO",
    "generator": "load",
    "partner": "receiver",
    "resting": "the other store's PostgreSQL",
}
