-- One row per member, weighed by its score. If any score is negative, all are shifted by mean |score| + |worst|.
select *, case when violation = 0 then score + shift else coalesce(worst + shift, 1) * discount end as weight
from (select *, case when worst < 0 then mean_size - worst else 0 end as shift from ranked)
