-- One row per evaluation and constraint whose function or program gave several values.
select run_id, individual_id, name, row_values
from (
    select
        d.run_id, d.individual_id,
        unnest(json_keys(p.description, '$.constraints')) as name, unnest(d.constraint_rows) as row_values
    from tabga_store.details as d
    join tabga_store.runs as r using (run_id)
    join tabga_store.problems as p using (problem_schema)
    where d.constraint_rows is not null
)
where len(row_values) > 0
