#!/usr/bin/env bash
# Run a command beside a real one-node Slurm: one_node.sh COMMAND [ARGUMENT ...]
#
# The cluster has its own mounts, processes and network, with only loopback. It leaves the
# machine's own Slurm configuration alone, and ends with the command.
set -euo pipefail
export PATH="$PATH:/usr/sbin:/sbin"

if [ "${1:-}" != --inside ]; then
    if [ "$(id -u)" != 0 ]; then
        echo "The test cluster needs root: sudo make test-slurm" >&2
        exit 1
    fi
    if [ "$(type -p slurmctld slurmd sbatch munged ip | wc -l)" != 5 ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
            slurm-wlm munge iproute2 >/dev/null
    fi
    exec unshare --mount --net --uts --pid --kill-child --mount-proc "$0" --inside "$@"
fi
shift
# The first process of a namespace gets only the signals that it asks for.
trap "exit 130" INT TERM

hostname localhost
ip link set lo up
# Slurm resolves no name, not even localhost, while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs -o mode=755 none /etc/slurm
unset SLURM_CONF
mkdir -p /run/munge /run/slurm/{state,spool}

mungekey --create --keyfile /run/munge/key
munged --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed

# More CPUs than there are, as jobs spend much of their time waiting for each other.
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/slurmctld.log
SlurmdLogFile=/run/slurm/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
slurmctld
slurmd -N localhost

for _ in $(seq 20); do
    if [ "$(timeout 1 sinfo --noheader --format %T 2>/dev/null)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.5
done
echo "Slurm did not start:" >&2
tail -n 20 /run/slurm/*.log >&2
exit 1
