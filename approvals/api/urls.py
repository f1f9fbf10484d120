from rest_framework.routers import SimpleRouter

from approvals.api.approvals import ApprovalViewSet
from approvals.api.rules import RuleViewSet
from approvals.api.standing import StandingViewSet

router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("approvals", ApprovalViewSet)
router.register("policy-rules", RuleViewSet)
router.register("standing-approvals", StandingViewSet, "standing-approval")

urlpatterns = router.urls
