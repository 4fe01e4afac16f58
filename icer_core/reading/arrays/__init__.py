"""What the variables of an npz, npy or MATLAB file mean."""
