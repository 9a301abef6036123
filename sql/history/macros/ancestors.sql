-- One row per individual that another descends from, itself included, latest first.
create or replace macro ancestors(run, individual) as table
with recursive births as materialized (
    select e.individual_id, e.parent_1, e.parent_2
    from tabga_store.evaluations as e
    where e.run_id = run and e.individual_id <= individual
),
line(individual_id) as (
    select individual::integer
    union
    select unnest([births.parent_1, births.parent_2]) from line join births using (individual_id)
)
select i.*
from individuals as i
where i.run_id = run and i.individual_id in (select line.individual_id from line)
order by i.individual_id desc
