-- One row per member, with its slice of the wheel. Weights never rise with rank, so the CDF is 1 from the last
-- positive one on. If all are 0, the feasible members share the wheel equally.
select *,
    case when total > 0 then weight / total when violation = 0 then 1 / feasible else 0 end as probability,
    least(1, case when total = 0 then rank / greatest(feasible, 1) when next > 0 then running / total else 1 end) as cdf
from (
    select *,
        sum(weight) over (ranks rows unbounded preceding) as running,
        sum(weight) over (ranks rows between unbounded preceding and unbounded following) as total,
        lead(weight) over ranks as next
    from weighted
    window ranks as (partition by run_id, generation, island order by rank)
)
