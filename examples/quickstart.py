"""Train the default classifier on scikit-learn's digits: even rows train, odd rows test."""

from time import perf_counter

from sklearn.datasets import load_digits

from fastrbf import RBFClassifier, build_info

X, y = load_digits(return_X_y=True)

start = perf_counter()
model = RBFClassifier(random_state=0).fit(X[::2], y[::2])
seconds = perf_counter() - start

print(f"accuracy: {model.score(X[1::2], y[1::2]):.3f}")
print(f"fit time: {seconds:.2f} s")
print(f"instruction set: {build_info()['isa']}")
