"""For run.sh: prints whether there is anything in data/."""

from nmt.translation.data.folders import is_empty
from nmt.translation.project import project_folder

print(not is_empty(project_folder("data")))
