-- One row per climber that goes on: the best of its string's neighbours, ties broken at random.
-- If none is better than the string itself, the climber has no row, and restarts.
select best.slot
from (
    select min({'violation': violation, 'loss': -score, 'is_child': is_child, 'random': random, 'slot': slot}) as best
    from candidates
    group by run_id
)
where best.is_child
