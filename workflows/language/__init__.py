"""The workflow language: text in, values out. Nothing here touches Django, a file or a socket."""
