from rest_framework.routers import SimpleRouter

from approvals.api.approvals import ApprovalViewSet
from approvals.api.rules import RuleViewSet

router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("approvals", ApprovalViewSet)
router.register("policy-rules", RuleViewSet)

urlpatterns = router.urls
