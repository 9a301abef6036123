-- One row per member, weighed by the rank method: each rank takes 2/3 of what is left, and the last takes the rest.
select *, pow(1 / 3, rank - 1) * case when rank < scored then 2 / 3 when rank = scored then 1 else 0 end as weight
from ranked
