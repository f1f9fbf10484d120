"""A client for the OpenAI chat API, through NyxID's gateway or at AEVATAR_LLM_URL."""
