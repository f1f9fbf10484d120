"""URL-mode elicitation: the host offers the person an approval's page, and the tool call waits.

The call is in the ledger before the host is asked. The host's answer only says whether to keep
waiting, and no code here can decide an approval or make a call.
"""
