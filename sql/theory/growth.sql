-- One row per generation: a schema's instances, the theorem's bound for the next generation, and what came of it.
-- A generation that the budget cut short was not bred in full, so it is left out.
select
    generation, instances, schema_fitness, mean_fitness,
    case when $survival is not null then expected end as selected,
    expected * $survival::double as bound,
    lead(instances) over (order by generation) as next_instances
from schema_history($run, $pattern)
where generation not in (select g.generation from generations as g where g.run_id = $run and g.is_partial)
order by generation
