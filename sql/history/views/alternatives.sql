-- One row per further plan that was looked for beside a run's answer. An infeasible one ended the search.
with plans as (
    select
        *, (settings ->> 'plan')::integer as turn, (settings ->> 'answer')::integer as first_answer,
        coalesce(settings ->> 'place', settings ->> 'plan')::integer as plan
    from tabga_store.runs
    where purpose = 'alternative'
),

-- A plan is out of date once it, or one before it, has been looked for again.
latest as (
    from plans qualify run_id = max(run_id) over (partition by serves, first_answer order by turn)
)

select
    answers.run_id, latest.plan, latest.run_id as plan_run_id, latest.best,
    (answers.best - latest.best) * answers.sign as gap, latest.violation = 0 as feasible,
    (latest.settings ->> 'distance')::integer as least_distance
from latest
join tabga_store.runs as answers on answers.run_id = latest.serves
-- A plan that was better than the first answer has changed places with it.
qualify bool_or(first_answer = answers.best_individual_id or latest.best_genome = answers.best_genome)
        over (partition by answers.run_id, first_answer)
    and (latest.violation > 0 or latest.best_genome is distinct from answers.best_genome)
order by 1, 2
