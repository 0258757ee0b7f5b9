"""Run an amortilp command on Dask workers that Slurm starts. Needs the `slurm` extra.

    deploy/make-secrets.sh
    python deploy/slurm/on_cluster.py --jobs 8 --queue normal -- solve CORPUS OUT

The scheduler runs here for as long as the command does. Every node must see the certificate.
"""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

import dask
import yaml

DEPLOY = Path(__file__).resolve().parents[1]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--jobs", type=int, required=True, help="how many Slurm jobs to submit")
    parser.add_argument("--cores", type=int, default=8, help="worker processes in each job")
    parser.add_argument("--walltime", default="04:00:00")
    parser.add_argument("--queue")
    parser.add_argument("--account")
    parser.add_argument("--interface", help="the network that the nodes share, such as ib0")
    parser.add_argument("--certificate", type=Path, default=DEPLOY / "secrets" / "dask.pem")
    parser.add_argument("command", nargs="+", help="the arguments of amortilp, after --")
    arguments = parser.parse_args()
    if not arguments.certificate.is_file():
        parser.error(f"{arguments.certificate} is missing: run deploy/make-secrets.sh")
    return arguments


def configure_dask(certificate: Path) -> None:
    """Apply dask.yaml here, and through the environment in the driver and the workers."""
    text = (DEPLOY / "dask.yaml").read_text()
    config = yaml.safe_load(text.replace("/etc/amortilp/dask.pem", str(certificate.resolve())))
    os.environ["DASK_INTERNAL_INHERIT_CONFIG"] = dask.config.serialize(config)
    dask.config.update(dask.config.config, config)


def main() -> int:
    arguments = parse_arguments()
    configure_dask(arguments.certificate)
    from dask_jobqueue import SLURMCluster
    from distributed import Security

    with SLURMCluster(
        cores=arguments.cores,
        processes=arguments.cores,
        memory=f"{2 * arguments.cores}GiB",
        walltime=arguments.walltime,
        queue=arguments.queue,
        account=arguments.account,
        interface=arguments.interface,
        security=Security(),
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    ) as cluster:
        cluster.scale(jobs=arguments.jobs)
        command = [sys.executable, "-m", "amortilp_jobs", *arguments.command]
        with subprocess.Popen([*command, "--scheduler", cluster.scheduler_address]) as driver:
            # The driver stops first and resumably. Leaving the block then cancels the Slurm jobs.
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, lambda number, _: driver.send_signal(number))
            return driver.wait()


if __name__ == "__main__":
    sys.exit(main())
