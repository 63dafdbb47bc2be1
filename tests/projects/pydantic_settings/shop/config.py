from typing import Literal

from pydantic import AnyHttpUrl, PostgresDsn, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SHOP_", env_file=".env")
    secret: SecretStr
    workers: int
    stage: Literal["dev", "live"]
    database: PostgresDsn
    origin: AnyHttpUrl

settings = Settings()
