-- One row per individual that another descends from, itself included, latest first.
create or replace macro ancestors(run, individual) as table
with recursive line(individual_id) as (
    select individual::integer
    union
    select unnest([e.parent_1, e.parent_2])
    from line
    join tabga_store.evaluations as e on e.individual_id = line.individual_id
    where e.run_id = run and e.individual_id <= individual
)
select i.*
from individuals as i
where i.run_id = run and i.individual_id in (select line.individual_id from line)
order by i.individual_id desc
