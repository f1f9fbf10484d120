"""A client for models, through NyxID's gateway or at AEVATAR_LLM_URL."""
