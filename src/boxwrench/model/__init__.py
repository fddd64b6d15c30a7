"""The saved model. Predicting imports nothing that only training needs."""
