"""What a program that follows the docs may write. ``session.py`` defines the names in it.

Add a call when the docs come to show it. A release is held to those calls whose attributes and
keywords its own docs have. The methods of any scikit-learn estimator count as shown.
"""

ESTIMATOR = """
ICER(3, **tiny).fit(arrays, mask=mask)
ICER(3, **tiny).fit_predict(arrays, mask=mask)
ICER(3, **tiny).fit_transform(arrays, mask=mask)
ICER(3, **tiny).fit(cells, layer={"rna": "counts"}, batch=site, known_labels=subtype).cluster_names_
ICER(3, **tiny).fit(views, callback=lambda progress, point: None)
model.get_params()["n_clusters"]
model.set_params(n_clusters=3)
model.labels_
model.confidence_
model.contributions_
model.view_contributions_
model.imbalance_
model.imputation_errors_
model.alternatives_
model.history_
model.n_clusters_
model.sample_ids_
model.view_names_
model.feature_names_
model.warnings_
model.device_
model.plan_
chosen.candidates_
chosen.count_choice_
chosen.resolutions_
chosen.edit(views, resolution=2).labels_
chosen.plot_resolutions(views)
model.edit(views, merge=[[0, 1]], split={2: 2}, names={0: "T"}).edits_
model.edit(views, drop=[0], names={1: "T"}).predict_frame(views)
model.edit(names={0: "T"}).parent_
model.differential(views, cluster=0, against=1)
model.signature(views, view="rna", n_features=2)
model.predict(views, signature=model.signature(views))
model.characteristics(patients[["site", "age"]])
model.apply(views).labels_
model.apply(arrays, mask=mask).reproduction_
model.manifest_["methods"]
model.plot_dot_plot(views)
model.plot_consensus(views)
model.predict(views)
model.predict(arrays, mask=mask)
model.predict(views, batch=site)
model.predict(files)
model.predict_proba(views)
model.predict_frame(views)
model.transform(views)
model.project(views)
model.outliers(views)
model.sample_contributions(views)
model.impute(views)
model.markers(views)
model.stability(views)
model.stability(views, refits=1)
model.ablation(views)
model.verdict(views)
model.associations(patients[["site", "age"]])
model.compare(chosen)
model.survival(days, died, patients[["age"]], reference=0)
model.plot_heat_map(views, patients[["site"]])
model.plot_survival(days, died)
model.plot_map(cells, "site", batch=site)
model.plot_map(views, colour_by="confidence")
model.plot_shares()
annotated(model.annotate(cells, batch=site))
model.save_annotated(views, folder / "model.h5mu")
model.save(folder / "model.safetensors")
model.save_report(folder / "model.html", views, with_samples=True)
ICER.load(folder / "model.safetensors")
read_dataset(*files, labels=labels_file, annotations=patients_file).inspection()
read_dataset(*files, max_bytes=10**6)
read_dataset(*files, scratch=folder)
raised(lambda: read_dataset(*files, id_column="absent"))
raised(lambda: read_dataset(folder / "unclear.csv")).suggestions
icer_core.Dataset
icer_core.IcerWarning
icer_core.DeviceError
icer_core.LimitError
"""

CLIENT = """
icer.Job
icer.Group
icer.StoredDataset
icer.IcerWarning
icer.InputError
icer.JobError
icer.ServiceError
entered(icer.Client(url, key=secret, retry_seconds=5))
stopped(client.submit(files, 3, labels=labels_file, annotations=patients_file, name="a", seed=1))
stopped(client.submit(arrays, "auto", mask=mask, idempotency_key="surface"))
stopped(client.submit(views, 3, batch=site, known_labels=subtype))
stopped(client.submit(views, 3, survival_time=days, survival_event=died, survival_covariates=age))
stopped(client.upload(files, labels=labels_file, annotations=patients_file, name="a")).name
[client.dataset(job.info["dataset_id"]).id, *(data.id for data in client.datasets())]
whole(client.dataset(job.info["dataset_id"]).info)
job.predict(client.dataset(job.info["dataset_id"]))
stopped(client.submit(dataset_id=job.info["dataset_id"], n_clusters=3, tags=["a"])).tags
client.jobs(tags="a", group=unknown_id, dataset_id=job.info["dataset_id"])
swept(lambda data: client.submit_grid(data, {"seed": [0]}, n_clusters=3, name="a", tags="a"))
client.groups(tags="a")
raised(lambda: client.group(unknown_id)).status
entered(client.events(after="oldest", group=unknown_id, tags="a", progress=True, timeout=60))
[event["event"] for event in job.events()]
client.job(job.id)
client.jobs("succeeded", 1)
client.jobs(owner=None)
whole(client.usage())
raised(lambda: client.job(unknown_id)).status
raised(lambda: client.job(unknown_id)).suggestions
unfinished(lambda job: raised(lambda: job.wait(timeout=0, progress=False)))
unfinished(lambda job: job.cancel())
unfinished(lambda job: raised(job.cancel().wait).job)
job.refresh()
job.wait(timeout=None, progress=False)
job.id
job.status
job.n_clusters
job.imbalance
whole(job.info)
whole(job.findings())
job.labels()
job.contributions()
job.history()
job.clusters()
job.markers()
chosen_job.candidates()
job.associations()
job.ablation()
job.verdict()
job.alternatives()
job.compare(chosen_job)
job.imputation_errors()
chosen_job.resolutions()
chosen_job.plot_resolutions()
stopped(job.edit(merge=[[0, 1]], name="b").wait(progress=False)).edits
stopped(job.edit(names={0: "T"})).parent
job.cluster_names()
job.family()
job.differential(cluster=0, against=1)
job.signature(view="rna", n_features=2)
job.predict(views, signature=job.signature())
job.characteristics()
stopped(job.apply(views))
stopped(client.submit(files, model_from=job.id, annotations=patients_file))
job.manifest()["methods"]
job.plot_dot_plot()
job.plot_consensus()
job.predict(views)
job.predict(files)
job.predict(views, batch=site)
job.predict(files, annotations=patients_file, batch_from="site")
job.impute(views)
job.embedding()
job.embedding(data=views)
job.projection()
job.projection(data=views)
job.sample_contributions()
job.sample_contributions(data=views)
job.outliers()
job.outliers(data=views)
job.survival("days", "died", ["age"], reference=0)
job.plot_heat_map()
job.plot_survival()
job.plot_map()
job.plot_shares()
job.save_figure("shares", folder / "shares.svg")
annotated(job.annotate(cells))
job.save_annotated(folder / "job.h5ad")
job.save_report(folder / "job.html")
job.save_report(folder / "job.html", with_samples=True)
job.save_model(folder / "job.safetensors")
"""

# The OpenAPI description has the JSON of these routes, but not what their other formats hold.
DOWNLOADS = """
download(job, "labels?format=csv")
download(job, "labels?format=npz")
download(job, "contributions?format=csv")
download(job, "clusters?format=csv")
download(job, "features?format=csv")
download(chosen_job, "candidates?format=csv")
download(job, "ablation?format=csv")
download(job, "alternatives?format=csv")
download(job, "survival?format=csv")
download(job, "differential?format=csv")
download(job, "signature?format=csv")
download(job, "characteristics?format=csv")
download(chosen_job, "resolutions?format=csv")
download(job, "predict?format=csv", files)
download(job, "predict?format=npz", files)
download(job, "impute?format=csv&view=rna", files)
download(job, "impute?format=npz", files)
download(job, "outliers?format=csv")
download(job, "outliers?format=npz")
download(job, "embedding?format=csv")
download(job, "embedding?format=npz")
download(job, "projection?format=csv")
download(job, "projection?format=npz")
download(job, "sample-contributions?format=csv")
download(job, "sample-contributions?format=npz")
events(job)
metrics()
results(job)
command("inspect", *files, "--json")
command("predict", folder / "job.safetensors", *files)
command("predict", folder / "job.safetensors", *files, "--json")
"""

CALLS = [line for line in (ESTIMATOR + CLIENT + DOWNLOADS).splitlines() if line]
SCIKIT_LEARN = {"fit_predict", "fit_transform", "get_params", "set_params"}
