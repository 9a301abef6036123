-- One row per member, weighed by its merit. If any is negative, all are shifted by mean |merit| + |worst|.
-- An infeasible member weighs half of the worst feasible one at most, and less as it violates more.
select * exclude (merit, best, worst, mildest, shift), coalesce(best + shift, 1) as heaviest, case
    when violation = 0 then merit + shift
    when violation < 'infinity' then coalesce(worst + shift, 1) / 2 * (mildest / violation)
    else 0
end as weight
from (
    select *,
        max(merit) over everyone as best,
        min(merit) over everyone as worst,
        min(nullif(violation, 0)) over everyone as mildest,
        case when min(merit) over everyone < 0
            then favg(abs(merit)) over everyone - min(merit) over everyone else 0
        end as shift
    from merits
    window everyone as (partition by run_id, generation, island)
)
