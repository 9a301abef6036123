"""Aggregates by vehicle that a route knows already. They would otherwise need a node for each stop and vehicle."""

import numpy as np
import polars as pl

from tabga.model.graph import TRUE, Bundle, Graph
from tabga.model.operations import LITERAL
from tabga.table import Ints, Mask, Table


def bundled(graph: Graph, terms: Table) -> Table:
    """Terms have a `group`, `flag`, `node` and `weight`. All of a vehicle's stops, weighted alike, become one."""
    if not graph.totals:
        return terms
    cells, codes = literal_parts(graph, terms["flag"])
    flags, nodes, is_kept = terms["flag"].copy(), terms["node"].copy(), np.ones(terms.height, bool)
    for bundle in graph.totals:
        own = np.flatnonzero(are_members(graph, bundle, cells, terms["node"]))
        keys = {"group": terms["group"][own], "code": codes[own], "weight": terms["weight"][own]}
        sets = pl.DataFrame({**keys, "cell": cells[own], "row": own}).group_by(*keys)
        rows = sets.agg("row", stops=pl.col("cell").n_unique()).filter(pl.col("stops") == len(bundle.cells))["row"]
        for whole in (each.to_numpy() for each in rows if len(each) == len(bundle.cells)):
            flags[whole[0]], nodes[whole[0]], is_kept[whole[1:]] = TRUE, bundle.by_code[codes[whole[0]]], False
    return terms.add(flag=flags, node=nodes).filter(is_kept)


def may_be_greatest(graph: Graph, groups: Ints, flags: Ints, nodes: Ints) -> Mask:
    """A stop's arrival or position is not, in a group that has its vehicle's leg home."""
    is_kept = np.ones(len(flags), bool)
    cells, codes = literal_parts(graph, flags)
    for bundle in graph.peaks:
        own = np.flatnonzero(are_members(graph, bundle, cells, nodes))
        homes = np.flatnonzero(np.isin(nodes, bundle.by_code))
        known = set(zip(*(each[homes].tolist() for each in (groups, flags, nodes)), strict=True))
        driven = map(graph.implied.get, flags[own].tolist())
        wanted = zip(groups[own].tolist(), driven, np.take(bundle.by_code, codes[own]).tolist(), strict=True)
        is_kept[own] = [each not in known for each in wanted]
    return is_kept


def literal_parts(graph: Graph, flags: Ints) -> tuple[Ints, Ints]:
    """Each flag's cell and code; 0 and 0 if it is no literal."""
    distinct, which = np.unique(flags, return_inverse=True)
    nodes = (graph.nodes[flag] for flag in distinct.tolist())
    parts = [(node.terms[0][0], node.parameter) if node.operation == LITERAL else (0, 0) for node in nodes]
    cells, codes = np.array(parts, np.int64).reshape(-1, 2)[which].T
    return cells, codes


def are_members(graph: Graph, bundle: Bundle, cells: Ints, nodes: Ints) -> Mask:
    member_of = np.full(len(graph.nodes), -1)
    member_of[bundle.cells] = bundle.members
    return np.asarray(member_of[cells] == nodes)
