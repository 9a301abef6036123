"""The moves that follow the rows: mend one that is broken, and then one that this breaks, as in an ejection chain.

A *wish* is a heavy term of the cost that is 0 when all is well, such as one shift's shortfall. Chains mend it too.
"""

from tabga.compiling import inline, inner
from tabga.model.climbing.edits import below, change, put, stride, trade
from tabga.model.climbing.layout import LABELS, NONE, ORDER, SLOT, Board, Network, Record
from tabga.model.climbing.propagation import cell_under, shortfall
from tabga.model.operations import ALL, STEP
from tabga.table import Array

LONGEST_CHAIN = 4
TERMS_SEARCHED, WISHES_SEARCHED, DEEPEST_DESCENT = 128, 256, 8


@inline
def any_broken(broken: Array, state: Record) -> int:
    return int(broken[below(state, state.broken)]) if state.broken else NONE


@inner
def any_unmet(nodes: Array, wishes: Array, state: Record) -> int:
    """The wishes are in no order, so the first that is found is a random one."""
    first = below(state, len(wishes))
    for step in range(min(len(wishes), WISHES_SEARCHED)):
        wish = wishes[first + step if first + step < len(wishes) else first + step - len(wishes)]
        if nodes[wish].value > 0:
            state.work += step // 4
            return int(wish)
    return NONE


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
    cell, code, is_literal = cells[own], network.details[index].parameter, own != index
    if is_literal and need > 0 and cell.kind == ORDER:
        trade(cells, board.grids[cell.grid], state, int(cell.value), int(code))
    elif is_literal and need > 0:
        put(cell, state, own, code)
    elif is_literal and cell.kind == LABELS and last != NONE and cells[last].grid == cell.grid and below(state, 2):
        put(cell, state, own, network.log[0].value)  # The label that the chain's first cell gave up.
    else:
        change(cells, board.grids[cell.grid], state, own, stride(cell, state) if is_literal else need)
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
