"""Runs an OpenID Connect provider, built on Authlib, on a free port of loopback, and prints its URL."""

import os
import sys

os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"

from oidc_provider_mock import run_server_in_thread

with run_server_in_thread(require_client_registration=True, require_nonce=True) as server:
    print(f"http://localhost:{server.server_port}", flush=True)
    sys.stdin.read()
