"""The server that `lstmtd.local()` starts, which stays for as long as it has clients."""

import os
import sys

from lstmtd_model.starting import loading

with loading():
    from lstmtd_model.validation import InputError
    from lstmtd_service.errors import ServiceError
    from lstmtd_service.server import serve
    from lstmtd_service.settings import Settings

try:
    serve(Settings.read(), "127.0.0.1", 0, while_needed=True, trains="--trains" in sys.argv)
except (InputError, ServiceError) as error:
    sys.exit(str(error))
os._exit(0)  # all is closed, and a client waits for this
