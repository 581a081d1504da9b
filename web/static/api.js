const manual = document.getElementById("manual");
// With no validator, the page asks nothing of any other host.
SwaggerUIBundle({ url: manual.dataset.spec, domNode: manual, validatorUrl: null });
