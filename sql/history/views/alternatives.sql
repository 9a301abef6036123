-- One row per further plan that was looked for beside a run's answer. An infeasible one ended the search.
select
    answers.run_id, (plans.settings ->> 'plan')::integer as plan, plans.run_id as plan_run_id,
    plans.best, (answers.best - plans.best) * answers.sign as gap, plans.violation = 0 as feasible,
    (plans.settings ->> 'distance')::integer as least_distance
from tabga_store.runs as plans
join tabga_store.runs as answers on answers.run_id = plans.serves
where plans.purpose = 'alternative' and (plans.settings ->> 'answer')::integer = answers.best_individual_id
-- A plan is out of date once it, or one before it, has been looked for again.
qualify plans.run_id = max(plans.run_id) over (partition by answers.run_id order by (plans.settings ->> 'plan')::integer)
order by 1, 2
