import sys

from aevatar_site.serving.plan import resume

resume(int(sys.argv[1]))
