"""What this app adds to the console's pages."""

from console.pages import agents
from host_sign_in import pages

agents.panels.register(pages.hosts_panel)
