"""What every trained model is built from."""
