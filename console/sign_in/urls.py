from django.urls import path

from console.sign_in import views

app_name = "sign_in"
urlpatterns = [
    path("start", views.start, name="start"),
    path("callback", views.callback, name="callback"),
]
