-- One row per evaluation that called a function or a program, with the time that it took.
select run_id, individual_id, call_seconds::double as seconds
from tabga_store.evaluations
where call_seconds is not null
