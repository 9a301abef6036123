-- One row per run of a list, with the objectives of each individual on its front.
select run_id, list(e.measures[1:$objectives] order by individual_id) as points
from (select run_id, unnest(front) as individual_id from tabga_store.runs where list_contains($runs, run_id))
join tabga_store.evaluations as e using (run_id, individual_id)
group by run_id
order by run_id
