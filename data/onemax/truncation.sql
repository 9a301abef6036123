-- A selection rule. One row per parent, drawn evenly from the better half of its run.
select population.slot
from spins
join (select run_id, count(*) as size from population group by run_id) using (run_id)
join population on population.run_id = spins.run_id and population.rank = 1 + floor(spins.point * size / 2)
order by spins.spin
