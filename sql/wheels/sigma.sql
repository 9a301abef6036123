-- One row per member, weighed by sigma truncation: 1 + (score - mean) / 2 sigma, kept within 0 to 1.5.
select *, case
    when violation = 0 then least(greatest(1 + (score - mean) / unit, 0), 1.5)
    else greatest(1 + coalesce(worst - mean, 0) / unit, 0) * discount
end as weight
from (select *, case when sigma > 0 then 2 * sigma else 'infinity' end as unit from ranked)
