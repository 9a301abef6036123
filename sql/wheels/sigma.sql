-- One row per member, weighed by sigma truncation: 1 + (merit - mean) / 2 sigma, kept within 0 to 1.5.
-- An infeasible member weighs half of the worst feasible one at most, and less as it violates more.
select * exclude (merit, mean, worst, mildest, unit), 1.5 as heaviest, case
    when violation = 0 then least(greatest(1 + (merit - mean) / unit, 0), 1.5)
    when violation < 'infinity' then greatest(1 + coalesce(worst - mean, 0) / unit, 0) / 2 * (mildest / violation)
    else 0
end as weight
from (
    select *,
        favg(merit) over everyone as mean,
        min(merit) over everyone as worst,
        min(nullif(violation, 0)) over everyone as mildest,
        coalesce(nullif(2 * stddev_pop(merit) over everyone, 0), 'infinity') as unit
    from merits
    -- No ORDER BY: a prepared statement that sums doubles over an ordered window gets slower with every call.
    window everyone as (partition by run_id, generation, island)
)
