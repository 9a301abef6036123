"""The moves that follow the rows: mend one that is broken, and then one that this breaks, as in an ejection chain."""

from tabga.model.climbing.compiling import inner
from tabga.model.climbing.edits import below, change, put, stride, trade
from tabga.model.climbing.layout import LABELS, NONE, ORDER, SLOT, Board, Network, Record
from tabga.model.climbing.propagation import cell_under, shortfall
from tabga.model.operations import ALL, STEP
from tabga.table import Array

LONGEST_CHAIN = 3
TERMS_SEARCHED, DEEPEST_DESCENT = 128, 8


@inner
def mend(board: Board, network: Network, state: Record, row: int, last: int) -> int:
    """Change a cell under a broken row in the way that helps, and give it. It is not `last`, the one just changed."""
    cells, node = board.cells, network.nodes[row]
    index, need = row, node.low - node.value if node.value < node.low else node.high - node.value
    for _ in range(DEEPEST_DESCENT):
        if index != NONE and cell_under(network, index) >= len(cells):
            index, need = helpful_term(network, state, index, need, last)
    own = NONE if index == NONE else cell_under(network, index)
    if own == NONE or own >= len(cells) or cells[own].kind == SLOT:
        return NONE
    cell, code, first = cells[own], network.details[index].parameter, network.log[0]
    if own != index and need > 0 and cell.kind == ORDER:
        trade(cells, board.grids[cell.grid], state, int(cell.value), int(code))
    elif own != index and need > 0:
        put(cell, state, own, code)
    elif own != index and cell.kind == LABELS and last != NONE and cells[last].grid == cell.grid and below(state, 2):
        put(cell, state, own, first.value)  # The label that the chain's first cell gave up.
    else:
        change(cells, board.grids[cell.grid], state, own, need if own == index else stride(cell, state))
    return own


@inner
def helpful_term(network: Network, state: Record, index: int, need: float, last: int) -> tuple[int, float]:
    """A term that can move a node by that much, or at least that way, and how much it must move itself."""
    detail = network.details[index]
    if detail.operation == STEP or detail.operation == ALL:
        need = detail.parameter * (2 if need > 0 else 0) - network.nodes[index].total
    count = detail.last_term - detail.first_term
    edge = below(state, count)
    for _ in range(min(count, TERMS_SEARCHED)):
        term, edge = network.terms[detail.first_term + edge], edge + 1 if edge + 1 < count else 0
        child, wanted = network.details[term.node], need / term.weight
        state.work += 1
        can_move = network.nodes[term.node].value != (child.most if wanted > 0 else child.least)
        if can_move and cell_under(network, term.node) != last:
            return int(term.node), wanted
    return NONE, need


@inner
def newly_broken(nodes: Array, log: Array, state: Record) -> int:
    """One of the rows that the move in hand has made worse."""
    found, count = NONE, 0
    for place in range(state.logged):
        node = nodes[log[place].node]
        if shortfall(node, node.value) > shortfall(node, log[place].value):
            count += 1
            found = log[place].node if below(state, count) == 0 else found
    state.work += state.logged // 2
    return int(found)
