-- One row per member, best first, with its rank and its population's size: what full elitism gives of its survivors.
select unnest(best) as slot, unnest(range(1, len(best) + 1)) as rank, len(best) as size
from (select list(slot order by violation, score desc, slot) as best from population group by run_id)
