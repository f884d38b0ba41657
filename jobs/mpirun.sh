#!/usr/bin/env bash
# Trains on this machine or a list of hosts, with no scheduler. Run it again to continue.

SCREE=scree
DATA=data.h5
RUN=run.h5
OPTIONS=(--model mlp --hidden "256,128" --epochs 100)
RANKS=2
HOSTS= # as n1:8,n2:8 (host:cores); empty for this machine. All must see the same files.

set -euo pipefail
# With these, mpirun notices within 40 s that a host is cut off, even where it runs no rank itself.
export OMPI_MCA_oob_tcp_keepalive_time=20 OMPI_MCA_oob_tcp_keepalive_intvl=5
export OMPI_MCA_oob_tcp_keepalive_probes=4
exec mpirun -n "$RANKS" ${HOSTS:+-host "$HOSTS"} "$SCREE" train "$DATA" -o "$RUN" --resume "${OPTIONS[@]}"
