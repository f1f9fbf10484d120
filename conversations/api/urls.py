from django.urls import path

from conversations.api import views
from conversations.channels import views as channels

urlpatterns = [
    path("chat", views.ChatView.as_view()),
    path("chat/conversations", views.ConversationsView.as_view()),
    path("chat/conversations/<uuid:conversation_id>", views.ConversationView.as_view()),
    path("chat/conversations/<uuid:conversation_id>/state", views.StateView.as_view()),
    path("chat/conversations/<uuid:conversation_id>/events", views.EventsView.as_view()),
    path("webhooks/nyxid-relay", channels.RelayView.as_view(), name="relay_callback"),
    path("oauth/nyxid-callback", channels.link_callback, name="link_callback"),
]
