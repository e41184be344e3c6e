"""`ragenta run ARGUMENTS` into a MinIO of its own. Prints what polars reads back, as JSON."""

import json
import os
import subprocess
import sys
import tempfile

import polars as pl

from ragenta.workers.storage.run import Run
from tests.minio import Minio

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Minio(folder) as minio:
        os.environ.update(minio.environment)
        out = f"{minio.new_bucket()}/run"
        subprocess.run([*sys.argv[1:], "--out", out], stdout=sys.stderr, check=True)
        rows = pl.read_parquet(f"{out}/answers.parquet", storage_options={"aws_allow_http": "true"})
        manifest = Run(out).manifest.model_dump(mode="json")
    print(json.dumps({"answers": rows.to_dicts(), "manifest": manifest}))
