from django.urls import path

from conversations.api import views

urlpatterns = [
    path("chat", views.ChatView.as_view()),
    path("chat/conversations", views.ConversationsView.as_view()),
    path("chat/conversations/<uuid:conversation_id>", views.ConversationView.as_view()),
    path("chat/conversations/<uuid:conversation_id>/state", views.StateView.as_view()),
    path("chat/conversations/<uuid:conversation_id>/events", views.EventsView.as_view()),
]
