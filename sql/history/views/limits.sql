-- One row per row of a constraint that has rows, for the answer of each run that has ended.
with vectors as (
    select
        d.run_id, d.individual_id,
        unnest(json_keys(p.description, '$.constraints')) as name, unnest(d.constraint_rows) as row_values,
        unnest(json_extract(p.description, '$.constraints.*')) as bounds,
        unnest(try_cast(p.description -> 'row_labels' as varchar[][])) as labels
    from tabga_store.details as d
    join tabga_store.runs as r on r.run_id = d.run_id and r.best_individual_id = d.individual_id
    join tabga_store.problems as p using (problem_schema)
    where d.constraint_rows is not null
),

called as (
    select
        run_id, individual_id, name, generate_subscripts(row_values, 1) as i, unnest(row_values) as value, labels,
        -- A bound is one number or a list of them, in which an open side is null.
        try_cast(bounds ->> 'min' as double) as low, try_cast(bounds -> 'min' as double[]) as lows,
        try_cast(bounds ->> 'max' as double) as high, try_cast(bounds -> 'max' as double[]) as highs,
        try_cast(bounds ->> 'penalty' as double) as price, try_cast(bounds -> 'penalty' as double[]) as prices
    from vectors
),

rows_of_both as (
    from tabga_store.limits
    union all by name
    (
        select
            run_id, individual_id, name, coalesce(labels[i], 'i ' || i) as label, value,
            coalesce(low, lows[i], '-inf'::double) as min, coalesce(high, highs[i], 'inf'::double) as max,
            coalesce(price, prices[i]) as penalty
        from called
        order by run_id, name, i
    )
)

select
    run_id, individual_id, name, label, value, min, max, least(value - min, max - value) as slack,
    unit, penalty, limiting, row_size
from rows_of_both
