"""Carries the changes of cells through the graph, and takes them back."""

import math

from tabga.compiling import inline, inner
from tabga.model import operations
from tabga.model.climbing.layout import LEAF, NONE, NOT_DUE, Network, Record
from tabga.model.operations import LITERAL, MAXIMUM, PRODUCT, TABLE
from tabga.table import Array

inline_output = inline(operations.output)


@inline
def shortfall(node: Record, value: float) -> float:
    return float(max(node.low - value, value - node.high, 0.0))


@inline
def remember(entry: Record, index: int, node: Record) -> None:
    entry.node, entry.total, entry.value = index, node.total, node.value


@inline
def compute(network: Network, index: int) -> float:
    detail, nodes, terms = network.details[index], network.nodes, network.terms
    if detail.operation == TABLE:
        value = network.entries[int(nodes[index].total + detail.parameter)]
    elif detail.operation == PRODUCT:
        value = nodes[terms[detail.first_term].node].value * nodes[terms[detail.first_term + 1].node].value
    elif detail.operation == MAXIMUM:
        value = -math.inf
        for edge in range(detail.first_term, detail.last_term):
            value = max(value, nodes[terms[edge].node].value)
    else:
        value = inline_output(detail.operation, nodes[index].total, detail.parameter)
    return float(value) if math.isfinite(value) else 0.0


@inner
def propagate(network: Network, cells: Array, state: Record) -> None:
    """Recompute what the changed cells reach, each node after its terms. A cell's old and new literal are due too."""
    nodes, due, log = network.nodes, network.due, network.log
    logged, cost, penalty, work = state.logged, state.cost, state.penalty, 0
    while state.changed != NONE:
        index, cell = state.changed, cells[state.changed]
        state.changed, cell.next_changed = cell.next_changed, NOT_DUE
        for part in range(0 if cell.value == nodes[index].value else 1 if cell.first_literal == NONE else 3):
            code = cell.value if part == 1 else nodes[index].value
            leaf = network.literals[cell.first_literal + int(code)] if part else index
            if leaf != NONE:
                remember(log[logged], leaf, nodes[leaf])
                logged += 1
                nodes[leaf].total, nodes[leaf].next_due, due[0] = 2.0 - part if part else cell.value, due[0], leaf
    depth = deepest = 0
    while depth <= deepest:
        index, due[depth] = due[depth], NONE
        while index != NONE:
            node = nodes[index]
            value = compute(network, index) if depth else node.total
            index, node.next_due, change = node.next_due, NOT_DUE, value - node.value
            work += 2
            if change == 0:
                continue
            cost += node.cost * change
            penalty += node.price * (shortfall(node, value) - shortfall(node, node.value))
            node.value = value
            work += node.last_use - node.first_use
            for edge in range(node.first_use, node.last_use):
                use = network.uses[edge]
                target = use.node
                if target < 0:  # A switch leads to the product with the literal that holds, if there is one.
                    target = network.literals[~target + int(cells[int(use.weight)].value)]
                    if target == NONE:
                        continue
                user = nodes[target]
                if user.next_due == NOT_DUE:
                    remember(log[logged], target, user)
                    logged += 1
                user.total += use.weight * change
                if user.depth == LEAF:
                    cost += user.cost * use.weight * change
                    penalty += user.price * (shortfall(user, user.total) - shortfall(user, user.value))
                    user.value = user.total
                elif user.next_due == NOT_DUE:
                    user.next_due, due[user.depth], deepest = due[user.depth], target, max(deepest, user.depth)
        depth += 1
    state.logged, state.cost, state.penalty = logged, cost, penalty
    state.work += work + deepest // 4


@inline
def undo(nodes: Array, cells: Array, log: Array, logged: int) -> None:
    for place in range(logged - 1, -1, -1):
        entry = log[place]
        nodes[entry.node].total, nodes[entry.node].value = entry.total, entry.value
        if entry.node < len(cells):
            cells[entry.node].value = entry.value


@inline
def note(nodes: Array, details: Array, broken: Array, state: Record, index: int) -> None:
    """Keep the list of broken rows true of a node."""
    if shortfall(nodes[index], nodes[index].value) > 0 and not details[index].is_wish:
        if details[index].broken_at == NONE:
            details[index].broken_at, broken[state.broken] = state.broken, index
            state.broken += 1
    elif details[index].broken_at != NONE:
        state.broken -= 1
        place, last = details[index].broken_at, broken[state.broken]
        broken[place], details[last].broken_at = last, place
        details[index].broken_at = NONE


@inner
def refresh(network: Network, cells: Array, broken: Array, state: Record) -> None:
    """Work out every node from the cells, which also clears what rounding has piled up."""
    nodes, terms = network.nodes, network.terms
    state.cost = 0.0
    for index in range(len(nodes)):
        node, detail = nodes[index], network.details[index]
        node.total = detail.constant
        for edge in range(detail.first_term, detail.last_term):
            node.total += terms[edge].weight * nodes[terms[edge].node].value
        node.value = cells[index].value if index < len(cells) else compute(network, index)
        state.cost += node.cost * node.value
        note(nodes, network.details, broken, state, index)
    state.work += len(terms) // 2


@inline
def cell_under(network: Network, index: int) -> int:
    """A literal's cell, or else the node itself."""
    detail = network.details[index]
    return int(network.terms[detail.first_term].node) if detail.operation == LITERAL else index
