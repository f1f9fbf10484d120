service: Stripe
slugs: {"*stripe*": ""}
profiles:
  - name: lists in forms
    brackets_lists: true
