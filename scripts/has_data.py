"""For run.sh: the exit status is 1 if data/ is empty."""

import sys

from nmt.translation.data.folders import is_empty
from nmt.translation.project import project_folder

sys.exit(is_empty(project_folder("data")))
