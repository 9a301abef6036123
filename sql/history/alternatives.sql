-- One row per genome, other than the answer's, among a run's $depth best evaluations: the $n best, by their means.
with best_rows as (
    select individual_id, genome, fitness, violation
    from tabga_store.evaluations
    where run_id = $run and fitness is not null and genome <> $answer
    order by violation, fitness * $sign desc, individual_id
    limit $depth
)
select
    min(individual_id) as first_id,
    if(min(fitness) = max(fitness), min(fitness), favg(fitness)) as mean,
    if(min(violation) = max(violation), min(violation), favg(violation)) as mean_violation,
    count(*) as samples
from best_rows
group by genome
order by mean_violation, samples < $sure, mean * $sign desc, first_id
limit $n
