"""Takes up a changed model file while the hub goes on working."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

from passerby_hub.hub import Hub, Prepared
from passerby_hub.reid.model import Model
from passerby_hub.server.store_owner import StoreOwner
from passerby_hub.server.workers import WorkerRegistry
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import file_stamp

log = logging.getLogger("passerby")


class ModelReloader:
    def __init__(self, site: Site, owner: StoreOwner, registry: WorkerRegistry) -> None:
        self._site, self._owner, self._registry = site, owner, registry
        self._seen = file_stamp(self._site.model_path)
        self._work: Future[tuple[Model, Prepared]] | None = None

    def poll(self, hub: Hub) -> None:
        if self._work is None:
            if (stamp := file_stamp(self._site.model_path)) != self._seen:
                self._seen, pool = stamp, ThreadPoolExecutor(1)
                self._work = pool.submit(self._prepare, hub)
                pool.shutdown(wait=False)
        elif self._work.done():
            work, self._work = self._work, None
            if error := work.exception():
                log.error("the hub keeps its model: %s", error)
                return
            model, prepared = work.result()
            hub.use(prepared)
            self._owner.model = model
            log.info("now matching with %s", self._site.model_path or "the default model")

    def _prepare(self, hub: Hub) -> tuple[Model, Prepared]:
        model = Model.load(self._site.model_path)
        for signature in self._registry.signatures():
            if reason := model.refusal(signature):
                raise PasserbyError(f"the new one would refuse a running worker: {reason}")
        return model, hub.prepare(model)
